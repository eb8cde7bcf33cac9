import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.Handle;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.apache.xbean.asm9.Type;

/**
 * Links every class of a jar against the class path without running it. It prints a "broken" line
 * for what the JVM would refuse, and an "overrides" line for each method that overrides another.
 */
public final class Linkage extends MethodVisitor {
  private static final ClassLoader LOADER = ClassLoader.getSystemClassLoader();
  private static final Set<String> lines = new TreeSet<>();

  private final MethodHandles.Lookup lookup;

  private Linkage(MethodHandles.Lookup lookup) {
    super(Opcodes.ASM9);
    this.lookup = lookup;
  }

  public static void main(String[] args) throws Exception {
    try (ZipFile jar = new ZipFile(args[0])) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        // Delta's jar holds the parent of that one.
        if (entry.getName().endsWith(".class") && !entry.getName().contains("/DeltaLogStore")) {
          ClassReader reader = new ClassReader(jar.getInputStream(entry));
          attempt(reader.getClassName(), () -> link(reader));
        }
      }
    }
    attempt("Compat", () -> Class.forName("kitsune.agent.Compat", true, LOADER));
    lines.forEach(System.out::println);
  }

  private static void link(ClassReader reader) throws ReflectiveOperationException {
    Class<?> type = load(reader.getClassName());
    Linkage code = new Linkage(MethodHandles.privateLookupIn(type, MethodHandles.lookup()));
    reader.accept(
        new ClassVisitor(Opcodes.ASM9) {
          @Override
          public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
            return code;
          }
        },
        0);

    // Reflection also runs the bytecode verifier.
    List<Method> inherited = new ArrayList<>();
    addInherited(type, inherited);
    for (Method own : type.getDeclaredMethods()) {
      if (inherited.stream().anyMatch(other -> same(own, other))) {
        lines.add("overrides " + own);
      }
    }
    if (!Modifier.isAbstract(type.getModifiers())) {
      inherited.addAll(List.of(type.getDeclaredMethods()));
      for (Method wanted : inherited) {
        if (inherited.stream().noneMatch(m -> same(m, wanted) && !Modifier.isAbstract(m.getModifiers()))) {
          lines.add("broken " + type.getName() + " does not implement " + wanted);
        }
      }
    }
  }

  private static void addInherited(Class<?> type, List<Method> methods) {
    List<Class<?>> parents = new ArrayList<>(List.of(type.getInterfaces()));
    if (type.getSuperclass() != null) {
      parents.add(type.getSuperclass());
    }
    for (Class<?> parent : parents) {
      for (Method m : parent.getDeclaredMethods()) {
        if ((m.getModifiers() & (Modifier.STATIC | Modifier.PRIVATE)) == 0) {
          methods.add(m);
        }
      }
      addInherited(parent, methods);
    }
  }

  private static boolean same(Method a, Method b) {
    return a.getName().equals(b.getName())
        && a.getReturnType() == b.getReturnType()
        && Arrays.equals(a.getParameterTypes(), b.getParameterTypes());
  }

  @Override
  public void visitTypeInsn(int opcode, String name) {
    use(name, () -> {
      Class<?> type = lookup.accessClass(load(name));
      if (opcode == Opcodes.NEW && Modifier.isAbstract(type.getModifiers())) {
        throw new InstantiationException("it is abstract");
      }
    });
  }

  @Override
  public void visitLdcInsn(Object constant) {
    if (constant instanceof Type type && type.getSort() == Type.OBJECT) {
      visitTypeInsn(Opcodes.LDC, type.getInternalName());
    }
  }

  @Override
  public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
    use(owner + "." + name, () -> {
      Class<?> type = MethodType.fromMethodDescriptorString("()" + descriptor, LOADER).returnType();
      if (opcode == Opcodes.GETSTATIC || opcode == Opcodes.PUTSTATIC) {
        lookup.findStaticGetter(load(owner), name, type);
      } else {
        lookup.findGetter(load(owner), name, type);
      }
    });
  }

  @Override
  public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
    if (owner.startsWith("java/") || owner.startsWith("javax/") || owner.startsWith("[")) {
      return; // javac's --release has checked these
    }
    use(owner + "." + name + descriptor, () -> {
      Class<?> target = load(owner);
      MethodType type = MethodType.fromMethodDescriptorString(descriptor, LOADER);
      if (target.isInterface() != isInterface) {
        throw new IncompatibleClassChangeError("it changed between class and interface");
      } else if (name.equals("<init>")) {
        target.getDeclaredConstructor(type.parameterArray());
      } else if (opcode == Opcodes.INVOKESTATIC) {
        lookup.findStatic(target, name, type);
      } else {
        lookup.findVirtual(target, name, type);
      }
    });
  }

  @Override
  public void visitInvokeDynamicInsn(String name, String descriptor, Handle bootstrap, Object... arguments) {
    for (Object argument : arguments) {
      if (argument instanceof Handle h && h.getTag() >= Opcodes.H_INVOKEVIRTUAL) {
        int opcode = h.getTag() == Opcodes.H_INVOKESTATIC ? Opcodes.INVOKESTATIC : Opcodes.INVOKEVIRTUAL;
        visitMethodInsn(opcode, h.getOwner(), h.getName(), h.getDesc(), h.isInterface());
      }
    }
  }

  private void use(String what, Step step) {
    attempt(lookup.lookupClass().getName() + " uses " + what, step);
  }

  private static void attempt(String what, Step step) {
    try {
      step.run();
    } catch (ReflectiveOperationException | LinkageError | TypeNotPresentException e) {
      lines.add("broken " + what + ": " + e.toString().lines().findFirst().orElseThrow());
    }
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name.replace('/', '.'), false, LOADER);
  }

  private interface Step {
    void run() throws ReflectiveOperationException;
  }
}
