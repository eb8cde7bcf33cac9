{{ config(materialized='incremental', file_format='parquet') }}
select id, amount from {{ ref('payments') }}
where id <= {{ var('through') }}
{% if is_incremental() %} and id > (select max(id) from {{ this }}) {% endif %}
