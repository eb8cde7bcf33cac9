# What belongs to this host. Pools and who may use them are set with Terraform.
# After a change: systemctl restart kitsune

data_dir: /var/lib/kitsune

# Engines need Spark, which no Debian package provides. Unpack one outside /home and name it here.
#runtimes:
#  default:
#    spark_home: /opt/spark

# With no authentication, anyone on this host can connect under any name, and no other host can.
listeners:
  - address: 127.0.0.1:10009
#  - address: :10010
#    tls: {cert_file: /etc/kitsune/tls.crt, key_file: /etc/kitsune/tls.key}
#authentication:
#  password_file: /etc/kitsune/passwords

# Terraform calls this, with the token in /var/lib/kitsune/admin.token.
admin:
  listen: 127.0.0.1:10099

# Where SQL on local engines may read and write. A writable path must also be in ReadWritePaths,
# which `systemctl edit kitsune` sets.
#clusters:
#  local:
#    readable_paths: [/srv/datasets]
#    writable_paths: [/srv/exports]

# Keep this below the unit's TimeoutStopSec.
shutdown_timeout: 5m
