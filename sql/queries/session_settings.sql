-- The settings that each session's log reveals.
select * exclude (file_id) rename (session_id as session) from internal.session_settings
