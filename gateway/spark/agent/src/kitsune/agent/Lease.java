package kitsune.agent;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;

/** The engine's right to run. Once it ends the JVM exits, even if Spark hangs on the way out. */
final class Lease {
  private static final long STOP_SECONDS = 20;
  private static final long CHECK_MILLIS = 250;

  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile long deadline;

  private Lease() {}

  static Lease start(long millis) {
    Lease lease = new Lease();
    lease.renew(millis);
    Thread watch = new Thread(lease::watch, "kitsune-lease");
    watch.setDaemon(true);
    watch.start();
    return lease;
  }

  void renew(long millis) {
    deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
  }

  synchronized void end(String reason) {
    if (ended.getCount() > 0) {
      System.err.println("kitsune: " + reason);
      LoggerFactory.getLogger(Lease.class).info("Stopping: {}", reason);
      ended.countDown();
    }
  }

  void awaitEnd() throws InterruptedException {
    ended.await();
  }

  private void watch() {
    try {
      while (!ended.await(CHECK_MILLIS, TimeUnit.MILLISECONDS)) {
        if (System.nanoTime() - deadline > 0) {
          end("no gateway renewed the lease");
        }
      }
      TimeUnit.SECONDS.sleep(STOP_SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    Runtime.getRuntime().halt(1);
  }
}
