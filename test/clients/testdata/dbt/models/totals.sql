{{ config(materialized='table', file_format='parquet') }}
select customer, sum(amount) as total from {{ ref('payments') }} group by customer
