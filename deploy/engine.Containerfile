# The image of engines on Kubernetes, and the BASE of the gateway's. The build context is a Spark
# installation, such as an unpacked release or the pyspark package:
#
#   podman build --file deploy/engine.Containerfile --tag kitsune-engine "$SPARK_HOME"
#
# It holds nothing of Kitsune: the gateway sends each engine its agent, so the image outlasts upgrades.
ARG BASE=debian:12-slim
FROM $BASE
RUN mkdir -p /usr/share/man/man1 \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && ln -s /usr/lib/jvm/java-17-openjdk-* /opt/java \
 && useradd --system --uid 185 --gid 0 --home-dir /kitsune/work spark
COPY jars /opt/spark/jars
COPY bin /opt/spark/bin
ENV JAVA_HOME=/opt/java SPARK_HOME=/opt/spark SPARK_SCALA_VERSION=2.13 LANG=C.UTF-8
# Hadoop needs this user to have a name.
USER 185
