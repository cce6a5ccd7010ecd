-- Whether any log states a plan's limit. This is much faster to plan than `limit_usage`.
select count(*) > 0 as has_statements from limit_statements
