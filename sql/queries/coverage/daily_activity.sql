-- From `activity`, one row per person, machine, input and UTC day of the window, and one for all that precedes the window.
-- A UTC day overlaps two local days, so its first and last times show all local days that were active.
select
    person,
    team,
    machine,
    input_type,
    origin_id,
    if(input_type = 'lake', null, attributed_directory) as directory,
    case when last_at >= coalesce($since::timestamp, last_at) then "at"::date end as utc_day,
    min(greatest("at", $since::timestamp)) filter (where "at" is not null) as first_at,
    max(last_at) as last_at,
    max(loaded_at) as loaded_at
from members
where coalesce("at" < $until::timestamp, true)
group by all
