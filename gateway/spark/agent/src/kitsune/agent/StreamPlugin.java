package kitsune.agent;

import java.io.Serializable;
import java.util.Map;
import kitsune.agent.PartitionTask.Pace;
import kitsune.agent.PartitionTask.Piece;
import kitsune.agent.PartitionTask.Poll;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;

/** Carries word of finished frames from running tasks to the driver, and its pace back. */
public final class StreamPlugin implements SparkPlugin {
  private static volatile PluginContext executor;

  static Pace ask(Serializable message) {
    try {
      return (Pace) executor.ask(message);
    } catch (Exception e) {
      throw ExceptionUtils.asRuntimeException(e);
    }
  }

  @Override
  public DriverPlugin driverPlugin() {
    return new DriverPlugin() {
      @Override
      public Object receive(Object message) {
        Piece piece = message instanceof Poll poll ? poll.last() : (Piece) message;
        Partitions partitions = PartitionStream.find(piece.stream());
        if (partitions == null) {
          Blocks.remove(piece.block());
          return Pace.YIELD;
        }
        return message instanceof Poll
            ? partitions.pace(piece.partition(), piece.index())
            : partitions.add(piece);
      }
    };
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      @Override
      public void init(PluginContext context, Map<String, String> extra) {
        executor = context;
        Output.guardExecutor(context.conf());
      }
    };
  }
}
