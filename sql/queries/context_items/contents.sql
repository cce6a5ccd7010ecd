-- One row per content in $content_ids and item, with the hashes under which a use can name the item.
with entries as (
    select content_id, kind, unnest(any_value(items)) as item
    from context_listings
    where content_id in (select unnest($content_ids::ubigint[]))
    group by content_id, kind
),

names as (
    select
        *,
        get_item_plugin(kind, name) as plugin,
        hash_item_name(name) as name_hash,
        hash_item_name(get_short_item_name(name)) as short_name_hash,
        hash_item_name(plugin) as plugin_hash
    from (select distinct kind, item.name from entries)
)

select entries.content_id, entries.item.share, names.*
from entries
inner join names on entries.kind = names.kind and entries.item.name = names.name
