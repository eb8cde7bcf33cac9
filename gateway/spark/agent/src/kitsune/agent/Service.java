package kitsune.agent;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.sql.classic.SparkSession;
import org.sparkproject.connect.grpc.MethodDescriptor.MethodType;
import org.sparkproject.connect.grpc.ServerServiceDefinition;
import org.sparkproject.connect.grpc.Status;
import org.sparkproject.connect.grpc.stub.ServerCalls;

/** The calls that a gateway makes on an engine. */
final class Service {
  private static final String NAME = "kitsune.Agent";
  private static final Map<String, String> NOTHING = Map.of();

  private final Lease lease;
  private final Inspector inspector;
  private final Sessions sessions = new Sessions();
  private final Vitals vitals = new Vitals();
  private volatile SparkSession root;
  private volatile Tokens tokens;

  Service(Lease lease, Inspector inspector) {
    this.lease = lease;
    this.inspector = inspector;
  }

  /** Must be called before the gateway learns the engine's address. */
  void attach(SparkSession spark) throws IOException {
    tokens = new Tokens(spark.sparkContext());
    Parameters.install(spark);
    root = spark;
    // In a queue of their own, since a statement's end waits for its last task's event.
    spark.sparkContext().listenerBus().addToQueue(new ProgressListener(), "kitsune");
    spark.sparkContext().listenerBus().addToQueue(vitals, "kitsune");
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onApplicationEnd(SparkListenerApplicationEnd event) {
                lease.end("Spark has stopped");
              }
            });
  }

  ServerServiceDefinition definition() {
    ServerServiceDefinition.Builder service = ServerServiceDefinition.builder(NAME);
    unary(service, "Renew", Protocol.Renew.class, this::renew);
    unary(service, "SetTokens", Protocol.SetTokens.class, this::setTokens);
    unary(service, "Executors", Executors.Supply.class, s -> Executors.exchange(root.sparkContext(), s));
    unary(service, "Stop", Protocol.Stop.class, this::stop);
    unary(service, "OpenSession", Protocol.OpenSession.class, this::open);
    unary(service, "CloseSession", Protocol.Ref.class, silent(sessions::close));
    unary(service, "Begin", Protocol.Ref.class, silent(sessions::begin));
    unary(service, "Release", Protocol.Ref.class, silent(sessions::release));
    unary(service, "Locate", Protocol.Locate.class, request -> sessions.locate(request.id()));
    unary(service, "Transfer", Protocol.Transfer.class, sessions::transfer);
    unary(service, "Log", Inspector.LogRequest.class, inspector::log);
    unary(service, "Page", Inspector.PageRequest.class, request -> inspector.page(root, request));
    service.addMethod(
        Rpc.method(NAME + "/Execute", MethodType.BIDI_STREAMING),
        ServerCalls.asyncBidiStreamingCall(events -> new ExecuteCall(sessions, events)));
    return service.build();
  }

  private Object renew(Protocol.Renew request) {
    lease.renew(request.leaseMillis());
    ObjectNode load =
        Protocol.JSON.valueToTree(sessions.heardFrom(request.node()).withTokensDue(tokens.due()));
    return load.put("logged", inspector.logged()).putPOJO("vitals", vitals.read(root.sparkContext()));
  }

  private Object setTokens(Protocol.SetTokens request) {
    tokens.replace(request.tokens());
    return NOTHING;
  }

  private Object stop(Protocol.Stop request) {
    boolean stopping = sessions.shutUnless(request.unless());
    if (stopping) {
      lease.end("the gateway stopped this engine");
    }
    return new Protocol.Stopped(stopping);
  }

  private Object open(Protocol.OpenSession request) {
    sessions.add(request.session(), new Session(root, request));
    return NOTHING;
  }

  private static <T> Function<T, Object> silent(Consumer<T> action) {
    return request -> {
      action.accept(request);
      return NOTHING;
    };
  }

  private static <T> void unary(
      ServerServiceDefinition.Builder service,
      String name,
      Class<T> type,
      Function<T, Object> handler) {
    service.addMethod(
        Rpc.method(NAME + "/" + name, MethodType.UNARY),
        ServerCalls.asyncUnaryCall(
            (request, reply) -> {
              try {
                reply.onNext(Protocol.write(handler.apply(Protocol.read(request, type))));
                reply.onCompleted();
              } catch (Exception e) {
                Status status = e instanceof Sessions.Shut ? Status.UNAVAILABLE : Status.ABORTED;
                reply.onError(status.withDescription(Failures.describe(e).message()).asException());
              }
            }));
  }
}
