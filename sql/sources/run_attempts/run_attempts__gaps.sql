-- The gaps that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select
    * replace (list_filter(string_split(figures, ' '), lambda figure: figure <> '') as figures),
    claude_code_version as version
from int_run_log_rows
where shape = 'gap'
