-- One row per provider, UTC day, workspace, model and kind of charge, from the newest export that covers the day. The
-- Console's token CSV has rows of its own, without `billed_usd`. Each covered day also has a row without `charge`.
-- materialized: view
with export_days as (
    select
        read_id,
        export_index,
        provider,
        day,
        source = 'console_token_csv' as is_token_export,
        -- An export that names no organisation is taken to be of the same one as each that does.
        organization,
        count(charge) > 0 as has_charges,
        sum(list_usd) as list_usd,
        any_value(exported_at) as exported_at,
        any_value(is_merged) as is_merged,
        any_value(is_latest_version) as is_latest_version,
        any_value(last_day) as last_day,
        any_value(has_more) as has_more
    from internal.bill_exports
    group by read_id, export_index, provider, day, source, organization
),

-- A file's time is also that of a copy, or of a spreadsheet's save, so its content comes first. An export is outdated on a
-- day for which it has no charge, and on its last day if one that continues past that day has more.
tested_days as (
    select
        *,
        not has_charges or coalesce(
            day = last_day and not has_more
            and list_usd < max(case when last_day > day then list_usd end) over (partition by provider, day, is_token_export),
            false
        ) as is_outdated
    from export_days
),

-- Files that were modified within seconds of each other were copied together, so the one that ends later is the newer.
ranked_days as (
    select
        *,
        row_number() over (
            partition by provider, day, is_token_export
            order by
                has_charges desc,
                is_merged asc,  -- A laptop's bill can be of a part of the organisation.
                is_outdated asc,
                greatest(newest_at - exported_at, interval 5 second) asc,
                is_latest_version desc,
                last_day desc,
                exported_at desc,
                export_index desc,
                list_usd desc,
                read_id asc
        ) as export_rank
    from (
        select *, max(exported_at) over (partition by provider, day, is_token_export, is_merged, is_outdated) as newest_at
        from tested_days
    )
),

selected_days as (
    select read_id, export_index, day from ranked_days
    qualify
        export_rank = 1 or (
            export_rank = min(export_rank) over (partition by provider, day, is_token_export, organization)
            and bool_and(organization is not null) over (partition by provider, day, is_token_export order by export_rank)
        )
)

select
    exports.provider,  -- `anthropic` or `openai`.
    exports.day,  -- The day, in UTC.
    exports.workspace,  -- The name or id of the workspace, or of OpenAI's project.
    exports.model,  -- The model, as the bill names it, in lower case and with hyphens for spaces.
    exports.charge,  -- `tokens`, or what else was paid for, such as `web_search`.
    exports.is_agent_use,  -- The config's workspaces and keys include it. Null if the export does not show that.
    exports.billed_usd,  -- What the bill charges.
    exports.list_usd,  -- At list prices: the bill's figure, else `billed_usd` before the config's discount, else priced tokens.
    exports.is_discount_assumed,  -- The bill states no list price, so `list_usd` rests on the config's discount.
    exports.total_tokens,  -- The tokens, where the bill has them.
    (exports.source = 'console_cost_csv')::integer * exports.line_count * 0.005 as rounding_usd,  -- Half a cent per Console row.
    exports.source,  -- `console_cost_csv`, `console_token_csv`, `cost_report`, `openai_cost_csv` or `openai_costs`.
    exports.exported_at,  -- The modification time of the file, in UTC.
    -- Usage reaches a bill within about five minutes.
    exports.exported_at < exports.day + interval 1 day + interval 5 minute
    or exports.has_invalid_lines as is_partial,  -- It was exported before the day's end, or its file has invalid lines.
    exports.has_more and exports.day = exports.last_day and not exists (
        select 1 from export_days as later_days
        where later_days.provider = exports.provider and later_days.day = exports.day + 1 and not later_days.is_token_export
    ) as has_more,  -- It is the last day of a page that has `has_more`, and no export has the next day.
    exports.path,  -- The file.
    exports.read_id,  -- The read that it came from; see `reads`.
    exports.file_id  -- Version of the file that it came from; see `files`.
from internal.bill_exports as exports
semi join selected_days
    on
        exports.read_id = selected_days.read_id and exports.export_index = selected_days.export_index
        and exports.day = selected_days.day
