kitsune:
  target: test
  outputs:
    test:
      type: spark
      method: thrift
      host: 127.0.0.1
      port: "{{ env_var('KITSUNE_PORT') | as_number }}"
      user: alice
      schema: payments
