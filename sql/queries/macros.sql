-- The comparisons that filters use. A dimension in `metrics/dimensions.py` names one of them, or `matches_directory`.
create macro matches_label(actual, expected) as (lower(normalize_label(actual)) = lower(normalize_label(expected)));

create macro matches_id(actual, expected) as (actual = expected);

-- Identifies where a merged read comes from: the lake that loaded it, or else its store within a lake that had merged it.
create macro get_origin_id(lakes, store_id) as (lakes[1].path || if(lakes[1].is_its_own, '', ' ' || store_id));
