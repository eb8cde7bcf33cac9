package kitsune.agent;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Collection;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.thrift.DelegationTokenIdentifier;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.TokenIdentifier;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages.UpdateDelegationTokens;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.slf4j.LoggerFactory;

/**
 * An engine's delegation tokens. It cannot get new ones itself, so it tells the gateway when they
 * are due. That way no gateway has to remember when they were issued.
 */
final class Tokens {
  private final SparkContext context;
  private final UserGroupInformation user;
  private final long refreshMillis;
  private final boolean needsMetastore;

  Tokens(SparkContext context) throws IOException {
    this.context = context;
    user = UserGroupInformation.getCurrentUser();
    refreshMillis = context.getConf().getLong("spark.kitsune.tokens.refreshMillis", 0);
    Configuration hadoop = context.hadoopConfiguration();
    needsMetastore =
        hadoop.getBoolean("hive.metastore.sasl.enabled", false)
            && !hadoop.getTrimmed("hive.metastore.uris", "").isEmpty()
            && context.getConf().getBoolean("spark.security.credentials.hive.enabled", true);
  }

  /** Also true if the metastore was down at launch, which spark-submit only warns of. */
  boolean due() {
    if (refreshMillis == 0) {
      return false;
    }
    Collection<Token<? extends TokenIdentifier>> held = user.getCredentials().getAllTokens();
    return held.stream().anyMatch(this::old)
        || needsMetastore
            && held.stream()
                .noneMatch(t -> t.getKind().equals(DelegationTokenIdentifier.HIVE_DELEGATION_KIND));
  }

  private boolean old(Token<?> token) {
    String kind = token.getKind().toString();
    if (!kind.endsWith("_DELEGATION_TOKEN") && !kind.equals("kms-dt")) {
      return false;
    }
    // All these kinds share one layout, and Hadoop has no decoder registered for Hive's.
    DelegationTokenIdentifier id = new DelegationTokenIdentifier();
    try {
      id.readFields(new DataInputStream(new ByteArrayInputStream(token.getIdentifier())));
    } catch (IOException e) {
      return false;
    }
    long age = System.currentTimeMillis() - id.getIssueDate();
    return age > Math.min(refreshMillis, (id.getMaxDate() - id.getIssueDate()) / 2);
  }

  /** Spark gives them to the driver, to running executors, and to those that start later. */
  void replace(byte[] tokens) {
    ((CoarseGrainedSchedulerBackend) context.schedulerBackend())
        .driverEndpoint()
        .send(new UpdateDelegationTokens(tokens));
    LoggerFactory.getLogger(Tokens.class).info("The gateway sent new delegation tokens");
  }
}
