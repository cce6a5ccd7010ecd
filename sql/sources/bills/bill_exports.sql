-- One row per export of a bill, replaced ones included, and day, workspace, model and kind of charge. Each day from an
-- export's first to its last also has a row without `charge`. An export is a CSV file or a page.
-- schema: internal
with charges as (
    select
        read_id,
        export_index,
        day,
        workspace,
        model,
        charge,
        is_agent_use,
        count(*) as line_count,
        sum(billed_usd) as billed_usd,
        if(count(list_usd) = count(*), round(sum(list_usd), 9), null) as list_usd,
        bool_or(is_discount_assumed) is true as is_discount_assumed,
        sum(total_tokens)::bigint as total_tokens
    from int_bill_lines
    where charge is not null
    group by all
),

exports as (
    select
        read_id,
        export_index,
        min(provider) as provider,
        min(source) as source,
        min(organization) as organization,
        bool_or(has_more) as has_more,
        min(day) as first_day,
        max(day) as last_day
    from int_bill_lines
    group by read_id, export_index
),

export_rows as (
    select * from charges
    union all by name
    select read_id, export_index, unnest(generate_series(first_day, last_day, interval 1 day))::date as day from exports
)

select
    export_rows.*,
    exports.* exclude (read_id, export_index, first_day),
    loads.file_modified_at as exported_at,
    loads.is_merged is true as is_merged,
    reads.is_latest_version,
    -- An invalid page of a file leaves its other pages complete.
    reads.kind = 'bill_csv' and reads.read_id in (select lake_invalid_lines.read_id from lake_invalid_lines)
        as has_invalid_lines,
    reads.path,
    reads.file_id
from export_rows
inner join exports on export_rows.read_id = exports.read_id and export_rows.export_index = exports.export_index
inner join int_reads as reads on export_rows.read_id = reads.read_id
inner join lake_reads as loads on export_rows.read_id = loads.read_id
