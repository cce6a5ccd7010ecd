-- One row per model and provider in the current pass of a build: those that need a price.
select model, provider from all_contexts
union
select model, null as provider from lake_bill_lines
where source = 'console_token_csv'
union
select model, null as provider from int_summary_candidates
union
select all_iterations.model, all_contexts.provider
from all_iterations
inner join all_requests on all_iterations.request_key = all_requests.request_key
inner join all_contexts on all_requests.context_id = all_contexts.context_id
