package kitsune.agent;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.ui.SQLTab;
import org.apache.spark.status.AppStatusStore;
import org.apache.spark.status.api.v1.ApplicationEnvironmentInfo;
import org.apache.spark.ui.JettyUtils;
import org.apache.spark.ui.ServerInfo;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.util.Utils;
import org.sparkproject.jetty.server.HttpConnectionFactory;
import org.sparkproject.jetty.server.LocalConnector;
import org.sparkproject.jetty.server.Server;
import org.sparkproject.jetty.server.handler.ContextHandler;
import org.sparkproject.jetty.server.handler.ContextHandlerCollection;
import org.sparkproject.jetty.util.BufferUtil;
import org.sparkproject.jetty.util.thread.QueuedThreadPool;
import org.sparkproject.jetty.util.thread.ScheduledExecutorScheduler;
import org.sparkproject.jetty.util.thread.Scheduler;
import scala.Option;
import scala.Tuple2;
import scala.collection.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Spark's UI, built when it is first asked for on the status that Spark keeps anyway. Its web
 * server has no socket: requests reach it only as calls from a gateway.
 */
final class Pages {
  private static final int THREADS = 12;
  private static final long ANSWER_SECONDS = 60;

  /** Starts every link, for the gateway to replace. It is random, so no statement holds it. */
  private final String root = "/" + UUID.randomUUID();

  private final LocalConnector connector;

  Pages(SparkSession spark, Secrets secrets) throws Exception {
    SparkContext context = spark.sparkContext();
    SecurityManager security = context.env().securityManager();
    // YARN adds a filter that admits only its own proxy.
    SparkConf conf = context.getConf().remove("spark.ui.filters");
    System.setProperty("spark.ui.proxyBase", root);
    SparkUI ui =
        SparkUI.create(
            Option.apply(context),
            new Discreet(context.statusStore(), secrets),
            conf,
            security,
            context.appName(),
            "",
            context.startTime(),
            context.version());
    ui.setAppId(context.applicationId());
    new SQLTab(spark.sharedState().statusStore(), ui);
    // These show the driver's log file, secrets and all.
    ui.detachHandler("/log");
    CollectionConverters.asJava(ui.getTabs()).stream()
        .filter(tab -> tab.prefix().equals("logs"))
        .forEach(ui::detachTab);

    QueuedThreadPool threads = new QueuedThreadPool(THREADS, 2);
    threads.setDaemon(true);
    Server server = new Server(threads);
    Scheduler timer = new ScheduledExecutorScheduler("ui-timer", true);
    connector = new LocalConnector(server, null, timer, null, 1, new HttpConnectionFactory());
    connector.setName(JettyUtils.SPARK_CONNECTOR_NAME());
    ContextHandlerCollection handlers = new ContextHandlerCollection(new ContextHandler[0]);
    server.addConnector(connector);
    server.setHandler(handlers);
    server.start();
    ServerInfo info = new ServerInfo(server, 0, Option.empty(), conf, handlers);
    // The class of a handler differs between the supported Sparks.
    for (Object handler : CollectionConverters.asJava(ui.getHandlers())) {
      MethodUtils.invokeMethod(info, "addHandler", handler, security);
    }
  }

  Inspector.Page get(byte[] request) throws Exception {
    ByteBuffer response = connector.getResponse(ByteBuffer.wrap(request), ANSWER_SECONDS, TimeUnit.SECONDS);
    if (response == null) {
      throw new TimeoutException("the page took over " + ANSWER_SECONDS + " seconds");
    }
    return new Inspector.Page(BufferUtil.toArray(response), root);
  }

  /**
   * Shows only Spark's settings of the environment. Hadoop's and the JVM's come from the cluster's
   * files too, and the gateway does not know which of those are secret.
   */
  private static final class Discreet extends AppStatusStore {
    private final Secrets secrets;

    Discreet(AppStatusStore live, Secrets secrets) {
      super(live.store(), live.listener(), live.storePath());
      this.secrets = secrets;
    }

    @Override
    public ApplicationEnvironmentInfo environmentInfo() {
      ApplicationEnvironmentInfo all = super.environmentInfo();
      // By Spark's default pattern, which a pool may have replaced with a laxer one.
      List<Tuple2<String, String>> settings =
          CollectionConverters.asJava(Utils.redact(new SparkConf(false), all.sparkProperties())).stream()
              .map(setting -> new Tuple2<>(setting._1(), secrets.hide(setting._2())))
              .toList();
      Seq<Tuple2<String, String>> none = CollectionConverters.asScala(List.<Tuple2<String, String>>of());
      return new ApplicationEnvironmentInfo(
          all.runtime(), CollectionConverters.asScala(settings), none, none, none, all.classpathEntries(), all.resourceProfiles());
    }
  }
}
