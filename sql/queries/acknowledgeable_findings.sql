-- The findings of the last report. Those of a version before 0.3.0 have no id.
select finding_id, kind, subject, text, since, last_seen_at, magnitude
from findings
where finding_id is not null
