-- One row per tool call in any copy of any response, with its result. Tool calls are deduplicated here.
-- key: call_key
with copies as (
    select
        uses.tool_use_id,
        uses.tool_name,
        uses.timestamp as called_at,
        responses.request_id,
        responses.owner_rank,
        responses.session_id,
        responses.read_id,
        responses.file_id,
        responses.copy_id - uses.response_position + uses.position as copy_id,
        digest_key(if(is_api_id(uses.tool_use_id), uses.tool_use_id, (uses.tool_use_id, responses.request_id)::varchar))
            as call_hash
    from int_claude_copies as responses
    inner join lake_tool_uses as uses
        on responses.read_id = uses.read_id and responses.copy_id % get_positions_per_read() = uses.response_position
),

duplicate_hashes as (
    select call_hash
    from copies
    group by call_hash
    having count(*) > 1
),

-- Most blocks have one copy, and so need no sorting.
calls as (
    select
        *,
        null::struct(read_id bigint, file_id bigint)[] as locations
    from copies
    anti join duplicate_hashes on copies.call_hash = duplicate_hashes.call_hash
    union all
    select
        *,
        list_distinct(list({ 'read_id': read_id, 'file_id': file_id }) over (partition by copies.call_hash)) as locations
    from copies
    semi join duplicate_hashes on copies.call_hash = duplicate_hashes.call_hash
    qualify row_number() over (partition by copies.call_hash order by owner_rank, called_at, request_id, tool_name) = 1
),

non_api_calls as (
    select * from copies
    where not is_api_id(tool_use_id)
),

-- If ids are reused, a result matches the latest earlier call with its `tool_use_id`: in its file, else in its session.
matched_results as (
    select
        *,
        digest_key(tool_use_id) as call_hash
    from int_claude_results
    where is_api_id(tool_use_id)
    union all
    select
        results.*,
        coalesce(in_file.call_hash, in_time.call_hash) as call_hash
    from (
        select * from int_claude_results
        where not is_api_id(tool_use_id)
    ) as results
    asof left join non_api_calls as in_file
        on results.file_id = in_file.file_id and results.tool_use_id = in_file.tool_use_id and results.copy_id >= in_file.copy_id
    asof left join non_api_calls as in_time
        on
            results.session_id = in_time.session_id and results.tool_use_id = in_time.tool_use_id
            and results.returned_at >= in_time.called_at
),

-- The earliest copy of a result wins. On a tie, an error wins over a success.
results as (
    select
        call_hash,
        min({
            'returned_at': returned_at,
            'is_ok': not is_error,
            'negated_version': -extractor_version,
            'negated_copy_id': -copy_id,
            'bytes': result_bytes
        }) as result
    from matched_results
    group by call_hash
)

select
    calls.* exclude (call_hash, owner_rank, session_id, copy_id),
    (calls.call_hash >> 1)::bigint as call_key,
    requests.request_key,
    requests.context_id,
    -results.result.negated_copy_id as result_copy_id,
    results.result.returned_at,
    not results.result.is_ok as is_error,
    results.result.bytes as result_bytes,
    -results.result.negated_version as extractor_version
from calls
inner join int_claude_requests as requests on calls.request_id = requests.request_id
left join results on calls.call_hash = results.call_hash
