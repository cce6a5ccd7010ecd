-- Every thread of the store.
select * exclude (restart_tokens, file_id) from internal.threads
