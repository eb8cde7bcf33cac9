data_dir: /data
listeners:
  - address: 127.0.0.1:{{port "gateway"}}
    sasl_qop: [auth, auth-int, auth-conf]
admin:
  listen: 127.0.0.1:{{port "gateway-admin"}}
authentication:
  kerberos:
    keytab: /keys/keytab
    principals: [kitsune/localhost@KITSUNE.TEST]
  password_file: /stack/passwords
groups:
  static:
    analysts: [alice, carol]
registrar:
  listen: 127.0.0.1:{{port "gateway-registrar"}}
engines:
  lease: {{.Lease}}
clusters:
  hadoop: &hadoop
    type: yarn
    hadoop_conf_dir: /stack/hadoop
    resource_managers:{{range .ResourceManagers}}
      - http://localhost:{{port .}}{{end}}
    principal: kitsune/localhost@KITSUNE.TEST
    keytab: /keys/keytab
    run_as_users: [svc-*]
    proof_user: svc-analysts
    readable_paths: [/stack/jars]
  # A second name for the same Hadoop.
  batch:
    <<: *hadoop
    default_queue: etl
