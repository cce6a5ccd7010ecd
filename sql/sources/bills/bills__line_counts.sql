-- The lines that supplied a charge or a day. Whether a newer export replaces them is decided by `bill_charges`.
-- materialized: view
select
    reads.copy_base,
    count(distinct lines.position) as used_lines
from lake_bill_lines as lines
inner join int_reads as reads on lines.read_id = reads.read_id
group by reads.copy_base
