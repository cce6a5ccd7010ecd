-- One row per distinct `kind` and `item_bytes` of the attachments, with each item's share of the bytes.
-- empty without: all_attachments
with parsed as materialized (
    select kind, item_bytes, map_entries(item_bytes::json::map (varchar, bigint)) as entries
    from (select distinct kind, item_bytes from all_attachments)
),

totals as materialized (
    select *, list_sum([entry.value for entry in entries]) as byte_count from parsed
)

select
    kind,
    item_bytes,
    byte_count,
    [{ 'name': entry.key, 'share': entry.value / byte_count } for entry in entries] as items,
    digest_key((kind, items)) as content_id  -- Equal for all outputs of one hook.
from totals
