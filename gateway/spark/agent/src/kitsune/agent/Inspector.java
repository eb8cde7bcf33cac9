package kitsune.agent;

import org.apache.spark.sql.classic.SparkSession;

/** What operators may see of an engine. inspect.go is the other side, and documents the messages. */
final class Inspector {
  record PageRequest(byte[] request) {}

  record Page(byte[] response, String root) {}

  record LogRequest(long from) {}

  record Log(String text, long from, long end) {}

  private final Secrets secrets;
  private final LogTail log; // null on the gateway's host, where the gateway has the output itself
  private Pages pages;

  Inspector(Protocol.Bootstrap boot) {
    secrets = new Secrets(boot.secrets());
    log = boot.loopback() ? null : LogTail.attach(secrets);
  }

  long logged() {
    return log == null ? 0 : log.end();
  }

  Log log(LogRequest request) {
    return log == null ? new Log("", 0, 0) : log.read(request.from());
  }

  Page page(SparkSession spark, PageRequest request) {
    try {
      return pages(spark).get(request.request());
    } catch (Exception | LinkageError e) {
      throw new IllegalStateException("Spark " + spark.version() + " did not serve its UI: " + e, e);
    }
  }

  private synchronized Pages pages(SparkSession spark) throws Exception {
    if (pages == null) {
      pages = new Pages(spark, secrets);
    }
    return pages;
  }
}
