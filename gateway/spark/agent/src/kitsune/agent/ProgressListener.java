package kitsune.agent;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.Success$;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;

/** Counts each operation's tasks into its report. Spark calls a listener from one thread. */
final class ProgressListener extends SparkListener {
  private final Map<Integer, Operation> stages = new HashMap<>();
  private final Map<Long, Operation> tasks = new HashMap<>();

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    Operation operation =
        event.properties() == null
            ? null
            : Operation.find(event.properties().getProperty(Operation.PROPERTY));
    if (operation != null) {
      stages.put(event.stageInfo().stageId(), operation);
      operation.report.stageBegan(event.stageInfo().numTasks());
      tell(operation);
    }
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    Operation operation = stages.get(event.stageId());
    if (operation != null) {
      tasks.put(event.taskInfo().taskId(), operation);
      operation.report.taskBegan(event.taskInfo());
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    Operation operation = tasks.remove(event.taskInfo().taskId());
    if (operation != null) {
      operation.report.taskEnded(
          event.taskInfo(), event.taskMetrics(), event.reason() == Success$.MODULE$);
      tell(operation);
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    Operation operation = stages.remove(event.stageInfo().stageId());
    if (operation != null
        && event.stageInfo().failureReason().exists(why -> !why.contains("cancelled"))) {
      operation.report.stageFailed();
    }
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof Report.Marker marker) {
      marker.complete(null);
    }
  }

  private static void tell(Operation operation) {
    Protocol.Progress progress = operation.report.progressIfDue();
    if (progress != null) {
      operation.outlet.mention("progress", progress);
    }
  }
}
