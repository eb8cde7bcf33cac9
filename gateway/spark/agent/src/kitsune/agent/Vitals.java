package kitsune.agent;

import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;

/** The driver's memory and executors, for the gateway's metrics. */
final class Vitals extends SparkListener {
  record Reading(
      long heapBytes, long maxHeapBytes, long gcMillis, int executors, int lostExecutors) {}

  private final AtomicInteger lost = new AtomicInteger();

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    // Dynamic allocation gives idle executors back in one of these two ways.
    if (!event.reason().contains("killed by driver") && !event.reason().contains("decommission")) {
      lost.incrementAndGet();
    }
  }

  Reading read(SparkContext context) {
    Runtime jvm = Runtime.getRuntime();
    long gc =
        ManagementFactory.getGarbageCollectorMXBeans().stream()
            .mapToLong(collector -> Math.max(0, collector.getCollectionTime()))
            .sum();
    int executors = context.isLocal() ? 1 : context.getExecutorIds().size();
    return new Reading(
        jvm.totalMemory() - jvm.freeMemory(), jvm.maxMemory(), gc, executors, lost.get());
  }
}
