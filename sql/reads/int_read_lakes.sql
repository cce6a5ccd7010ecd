-- One row per merged read, with the lakes that held it. Those that loaded it precede those that had merged it themselves.
-- key: read_id
-- empty without: lake_merged_reads
select
    origins.read_id,
    list(
        { 'path': origins.lake, 'is_its_own': origins.is_its_own } order by origins.is_its_own desc, origins.lake asc
    ) as lakes
from (select distinct read_id, lake, is_its_own from lake_merged_reads) as origins
semi join lake_reads as reads on origins.read_id = reads.read_id and reads.is_merged
group by origins.read_id
