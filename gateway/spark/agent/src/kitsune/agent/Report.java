package kitsune.agent;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;
import org.apache.spark.sql.execution.QueryExecution;

/** What an operation touched and cost. It goes to the gateway with the operation's last message. */
final class Report {
  private static final long PROGRESS_INTERVAL = TimeUnit.MILLISECONDS.toNanos(500);
  private static final long SETTLE_MILLIS = 200;
  private static final int MAX_TABLES = 200;

  /** When the listener meets this, it has met every event posted before. */
  static final class Marker extends CompletableFuture<Void> implements SparkListenerEvent {
    @Override
    public boolean logEvent() {
      return false;
    }
  }

  /** Set by the operation's own thread if no task can have run, so that nothing is waited for. */
  boolean jobless;

  private final Set<String> tables = new TreeSet<>();
  private final Map<Long, Long> running = new HashMap<>(); // launch times by task
  private QueryPlanningTracker tracker;
  private Layers.Blame blame;
  private long told = System.nanoTime() - PROGRESS_INTERVAL;
  private int done;
  private int total;
  private int failedStages;
  private long taskMillis;
  private long longestMillis;
  private long cpuNanos;
  private long input;
  private long shuffleRead;
  private long shuffleWrite;
  private long spill;

  synchronized void touched(String table) {
    if (tables.size() < MAX_TABLES) {
      tables.add(table);
    }
  }

  synchronized void planned(QueryExecution execution) {
    tracker = execution.tracker();
  }

  synchronized void failed(Throwable thrown) {
    blame = Layers.blame(thrown);
  }

  synchronized void stageBegan(int tasks) {
    total += tasks;
  }

  synchronized void stageFailed() {
    failedStages++;
  }

  synchronized void taskBegan(TaskInfo task) {
    running.put(task.taskId(), task.launchTime());
  }

  synchronized void taskEnded(TaskInfo task, TaskMetrics metrics, boolean succeeded) {
    running.remove(task.taskId());
    count(task.finishTime() - task.launchTime());
    done += succeeded ? 1 : 0;
    if (metrics != null) {
      cpuNanos += metrics.executorCpuTime();
      input += metrics.inputMetrics().bytesRead();
      shuffleRead += metrics.shuffleReadMetrics().totalBytesRead();
      shuffleWrite += metrics.shuffleWriteMetrics().bytesWritten();
      spill += metrics.diskBytesSpilled();
    }
  }

  synchronized Protocol.Progress progressIfDue() {
    if (System.nanoTime() - told < PROGRESS_INTERVAL) {
      return null;
    }
    told = System.nanoTime();
    return new Protocol.Progress(done, total);
  }

  /** Lets the listener catch up, and counts the tasks that are still being killed up to now. */
  void settle(SparkContext context) {
    if (!jobless) {
      Marker marker = new Marker();
      context.listenerBus().post(marker);
      marker.completeOnTimeout(null, SETTLE_MILLIS, TimeUnit.MILLISECONDS).join();
    }
    synchronized (this) {
      running.values().forEach(launched -> count(System.currentTimeMillis() - launched));
    }
  }

  @JsonValue
  synchronized Map<String, Object> describe() {
    Map<String, Object> out = new HashMap<>();
    out.put("tables", List.copyOf(tables));
    if (tracker != null) {
      out.put("analysis_seconds", seconds("parsing", "analysis"));
      out.put("planning_seconds", seconds("optimization", "planning"));
    }
    if (blame != null) {
      out.put("layer", blame.layer());
      out.put("condition", blame.condition());
    }
    if (total > 0) {
      out.put("done", done);
      out.put("total", total);
      out.put("failed_stages", failedStages);
      out.put("task_seconds", taskMillis / 1e3);
      out.put("longest_task_seconds", longestMillis / 1e3);
      out.put("cpu_seconds", cpuNanos / 1_000_000 / 1e3);
      out.put("input_bytes", input);
      out.put("shuffle_read_bytes", shuffleRead);
      out.put("shuffle_write_bytes", shuffleWrite);
      out.put("spill_bytes", spill);
    }
    return out;
  }

  private void count(long millis) {
    taskMillis += Math.max(0, millis);
    longestMillis = Math.max(longestMillis, millis);
  }

  private double seconds(String... phases) {
    var summaries = tracker.phases();
    long millis = 0;
    for (String phase : phases) {
      millis += summaries.contains(phase) ? summaries.apply(phase).durationMs() : 0;
    }
    return millis / 1e3;
  }
}
