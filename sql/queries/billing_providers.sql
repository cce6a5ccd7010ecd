-- One row per provider that charges for any request or summary in the store.
select distinct billing_provider from contexts
where billing_provider is not null
order by billing_provider
