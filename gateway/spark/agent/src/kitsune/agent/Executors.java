package kitsune.agent;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.ExecutorKilled$;
import org.apache.spark.scheduler.ExternalClusterManager;
import org.apache.spark.scheduler.SchedulerBackend;
import org.apache.spark.scheduler.TaskScheduler;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.TaskSetManager;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.apache.spark.scheduler.cluster.SchedulerBackendUtils;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.concurrent.Future;
import scala.jdk.javaapi.CollectionConverters;

/**
 * The scheduler backend of a driver that holds no credential for its cluster. It numbers the
 * executors that it wants, and a gateway starts and stops them. executors.go is the other side.
 */
public final class Executors extends CoarseGrainedSchedulerBackend {
  /** How long a call waits for the demand to change. */
  private static final long POLL_MILLIS = 2000;

  /** How long a gateway may be silent before another takes its turn. */
  private static final long TURN_NANOS = TimeUnit.SECONDS.toNanos(6);

  record Supply(String node, List<Integer> ended, String trouble) {}

  record Demand(boolean yours, List<Integer> ids, boolean starting) {}

  private final TaskSchedulerImpl tasks;
  private final long timeoutSeconds;
  private final Map<Operation, String> told = new WeakHashMap<>(); // guarded by tasks

  // These are guarded by this, as Spark's own state of the executors is.
  private final NavigableSet<Integer> wanted = new TreeSet<>();
  private final Set<Integer> started = new HashSet<>();
  private int target;
  private int lastId;
  private boolean changed = true;
  private String supplier;
  private long supplierHeard = System.nanoTime() - TURN_NANOS;
  private String trouble = "";
  private long lastFed = System.nanoTime();

  private Executors(SparkContext context, TaskSchedulerImpl tasks) {
    super(tasks, context.env().rpcEnv());
    this.tasks = tasks;
    timeoutSeconds = context.conf().getTimeAsSeconds("spark.kitsune.executors.timeout");
    target = SchedulerBackendUtils.getInitialTargetExecutorNumber(context.conf(), 2);
  }

  /** Takes a gateway's account of the last demand, and answers with the next. */
  static Demand exchange(SparkContext context, Supply supply) {
    Executors executors = (Executors) context.schedulerBackend();
    Demand demand = executors.demand(supply);
    executors.attendToStarved();
    return demand;
  }

  private synchronized Demand demand(Supply supply) {
    if (!supply.node().equals(supplier) && System.nanoTime() - supplierHeard < TURN_NANOS) {
      return new Demand(false, List.of(), false);
    }
    supplier = supply.node();
    supplierHeard = System.nanoTime();
    changed |= wanted.removeAll(supply.ended());
    trouble = supply.trouble().isEmpty() ? trouble : supply.trouble();
    try {
      if (!changed) {
        wait(POLL_MILLIS);
      }
    } catch (InterruptedException e) {
      throw ExceptionUtils.asRuntimeException(e);
    }
    changed = false;
    settle();
    if (!started.isEmpty() || wanted.isEmpty()) {
      trouble = "";
      lastFed = System.nanoTime();
    }
    return new Demand(true, List.copyOf(wanted), started.size() < wanted.size());
  }

  /** Replaces lost executors. One that has started is given up only when Spark kills it. */
  private void settle() {
    Set<Integer> active = new HashSet<>();
    CollectionConverters.asJava(getExecutorIds()).forEach(id -> active.add(Integer.valueOf(id)));
    wanted.removeIf(id -> started.contains(id) && !active.contains(id));
    started.addAll(active);
    started.retainAll(wanted);
    wanted.descendingSet().stream()
        .filter(id -> !started.contains(id))
        .limit(Math.max(0, wanted.size() - target))
        .toList()
        .forEach(wanted::remove);
    while (wanted.size() < target) {
      wanted.add(++lastId);
    }
  }

  /** Spark itself would let jobs wait for ever, and in silence. Its lock comes before this one. */
  private void attendToStarved() {
    String why;
    boolean overdue;
    synchronized (this) {
      why = trouble;
      overdue = System.nanoTime() - lastFed > TimeUnit.SECONDS.toNanos(timeoutSeconds);
    }
    if (why.isEmpty() && !overdue) {
      return;
    }
    synchronized (tasks) {
      for (TaskSetManager waiting : CollectionConverters.asJava(tasks.rootPool().getSortedTaskSetQueue())) {
        Properties job = waiting.taskSet().properties();
        Operation operation = job == null ? null : Operation.find(job.getProperty(Operation.PROPERTY));
        if (overdue) {
          String message = "no executor started within the cluster's executor_timeout of " + timeoutSeconds + "s";
          waiting.abort(why.isEmpty() ? message : message + ": " + why, Option.empty());
        } else if (operation != null && !why.equals(told.put(operation, why))) {
          operation.outlet.mention("note", "waiting for an executor: " + why);
        }
      }
    }
  }

  @Override
  public synchronized Future<Object> doRequestTotalExecutors(
      scala.collection.immutable.Map<ResourceProfile, Object> totals) {
    ResourceProfile profile = tasks.sc().resourceProfileManager().defaultResourceProfile();
    target = (Integer) CollectionConverters.asJava(totals).getOrDefault(profile, 0);
    return announce();
  }

  @Override
  public synchronized Future<Object> doKillExecutors(Seq<String> ids) {
    for (String id : CollectionConverters.asJava(ids)) {
      wanted.remove(Integer.valueOf(id));
      removeExecutor(id, ExecutorKilled$.MODULE$);
    }
    return announce();
  }

  private Future<Object> announce() {
    changed = true;
    notifyAll();
    return Future.successful(true);
  }

  /** Keeps tasks off an executor that was given up while it started, and is about to be stopped. */
  @Override
  public synchronized boolean isExecutorExcluded(String id, String host) {
    return !wanted.contains(Integer.valueOf(id));
  }

  @Override
  public String applicationId() {
    return conf().get("spark.app.id");
  }

  /** Spark finds this as a service, by the master's name. */
  public static final class Manager implements ExternalClusterManager {
    @Override
    public boolean canCreate(String master) {
      return master.equals("spark-kitsune");
    }

    @Override
    public TaskScheduler createTaskScheduler(SparkContext context, String master) {
      return new TaskSchedulerImpl(context);
    }

    @Override
    public SchedulerBackend createSchedulerBackend(
        SparkContext context, String master, TaskScheduler tasks) {
      return new Executors(context, (TaskSchedulerImpl) tasks);
    }

    @Override
    public void initialize(TaskScheduler tasks, SchedulerBackend backend) {
      ((TaskSchedulerImpl) tasks).initialize(backend);
    }
  }
}
