-- The sessions that compacted by themselves, with the largest context at which they did.
select agent, session_id as session, compaction_tokens from internal.session_settings
where subagent_type is null and compaction_tokens is not null
