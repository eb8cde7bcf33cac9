# Runs in a copy of the quickstart, given KITSUNE_ENDPOINT, KITSUNE_TOKEN and SQL_ADDRESS.
set -eu
export CHECKPOINT_DISABLE=1 SPARK_BEELINE_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.home=$HOME"
terraform init -no-color
terraform apply -no-color -auto-approve
terraform version
"$SPARK_HOME/bin/beeline" -u "jdbc:hive2://$SQL_ADDRESS/default" -n alice --outputformat=csv2 -e "$(tr '\n' ' ' <query.sql)"
