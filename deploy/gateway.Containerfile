# The gateway on top of Spark. BASE is any image with Java, and Spark in SPARK_HOME; the build
# context is a directory that holds a static kitsune, such as an unpacked release archive.
ARG BASE
FROM $BASE
USER root
# Hadoop refuses a user id that has no name.
RUN (getent passwd 185 || useradd --uid 185 --gid 0 --no-create-home kitsune) \
 && install -d -o 185 -g 0 -m 0770 /var/lib/kitsune
COPY kitsune /usr/local/bin/kitsune
# Spark's own images run as 185.
USER 185
WORKDIR /var/lib/kitsune
VOLUME /var/lib/kitsune
EXPOSE 10009 10099
ENTRYPOINT ["kitsune"]
CMD ["serve", "--data-dir", "/var/lib/kitsune"]
