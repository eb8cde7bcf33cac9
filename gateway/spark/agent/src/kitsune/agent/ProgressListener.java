package kitsune.agent;

import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.Success$;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Counts each operation's tasks for its client. Spark calls a listener from one thread. */
final class ProgressListener extends SparkListener {
  private static final long INTERVAL = TimeUnit.MILLISECONDS.toNanos(500);

  private static final class Count {
    int done;
    int total;
    long reported = System.nanoTime() - INTERVAL;
  }

  private final Map<Integer, Operation> stages = new HashMap<>();
  private final Map<Operation, Count> counts = new WeakHashMap<>();

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    Operation operation =
        event.properties() == null
            ? null
            : Operation.find(event.properties().getProperty(Operation.PROPERTY));
    if (operation != null) {
      stages.put(event.stageInfo().stageId(), operation);
      counts.computeIfAbsent(operation, op -> new Count()).total += event.stageInfo().numTasks();
      report(operation);
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    Operation operation = stages.get(event.stageId());
    if (operation != null && event.reason() == Success$.MODULE$) {
      counts.get(operation).done++;
      report(operation);
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    stages.remove(event.stageInfo().stageId());
  }

  private void report(Operation operation) {
    Count count = counts.get(operation);
    if (System.nanoTime() - count.reported >= INTERVAL) {
      count.reported = System.nanoTime();
      operation.outlet.mention("progress", new Protocol.Progress(count.done, count.total));
    }
  }
}
