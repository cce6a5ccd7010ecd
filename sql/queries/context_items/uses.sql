-- Every session's uses. One that `is_listed` matched an item of its own session.
select session_id as session, kind, name_hash, name is not null as is_listed from context_item_uses
