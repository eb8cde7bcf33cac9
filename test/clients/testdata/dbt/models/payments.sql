select id, customer, amount from {{ ref('raw_payments') }}
