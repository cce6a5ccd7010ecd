-- The rates of every model in the logs, and of their cheaper models.
select * from prices
