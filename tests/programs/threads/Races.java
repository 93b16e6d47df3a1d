// Loading, unloading, invalidation, redefinition, collection, virtual threads and exit, all at once.
// `-Dmillis=60000` runs it for longer.
// options: -Xmx96m --add-opens=java.instrument/sun.instrument=ALL-UNNAMED
// exit: 7
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.*;
import java.lang.instrument.*;
import java.lang.invoke.*;
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.function.IntUnaryOperator;
import java.util.jar.*;

public class Races implements Op {
    static final int CALLS = 2000;
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle TARGET = SITE.dynamicInvoker();
    static final AtomicReferenceArray<Adder> ADDERS = new AtomicReferenceArray<>(4);
    static final AtomicReferenceArray<Link> CHAINS = new AtomicReferenceArray<>(64);
    static final List<CountDownLatch> FIRST_ROUNDS = new ArrayList<>();
    static Instrumentation instrumentation;
    static volatile int published;
    static volatile boolean isExiting;

    record Adder(IntUnaryOperator operator, int amount) {}
    record Link(Link next, int depth, int[] ballast) {}

    static class Edition {
        static char letter() { return "edition a".charAt(8); }
    }

    public static class Hidden implements IntUnaryOperator {
        public int applyAsInt(int value) { return value + 1; }
    }

    static void require(boolean condition, String what) {
        if (!condition) throw new AssertionError(what);
    }

    static void load(int round) throws Throwable {
        int amount = round % 100;
        ClassWriter base = ClassWriter.operator(ClassWriter.JAVA_8, "Base");
        base.apply().op(ILOAD_1, BIPUSH, amount, IADD, IRETURN);
        ClassWriter derived = ClassWriter.concrete(ClassWriter.JAVA_8, "Derived", "Base");
        derived.apply().op(ILOAD_1, BIPUSH, amount + 1, IADD, IRETURN);
        base.method(PUBLIC, "hashCode", "()I").op(ALOAD_0, ICONST_0).member(INVOKEVIRTUAL, "Base", "applyAsInt", "(I)I")
            .op(IRETURN);
        BytesLoader loader = new BytesLoader(base, derived);
        ADDERS.set(round % 3, new Adder(loader.create("Base"), amount));
        add(round);
        // This overrides a method that compiled code may have taken for the only one.
        ADDERS.set((round + 1) % 3, new Adder(loader.create("Derived"), amount + 1));
    }

    static void loadHidden(int round) throws Throwable {
        Class<?> type = MethodHandles.lookup().defineHiddenClass(BytesLoader.bytesOf("Races$Hidden"), true).lookupClass();
        ADDERS.set(3, new Adder((IntUnaryOperator) type.getConstructor().newInstance(), 1));
        add(round);
    }

    static void add(int round) {
        for (int i = 0; i < CALLS; i++) {
            Adder adder = ADDERS.get(i & 3);
            if (adder == null) continue;
            require(adder.operator.applyAsInt(i) == i + adder.amount, "sum");
            require((i & 3) == 3 || adder.operator.hashCode() == adder.amount, "override");
        }
    }

    static void retarget(int round) throws Throwable {
        SITE.setTarget(MethodHandles.constant(int.class, round));
        MutableCallSite.syncAll(new MutableCallSite[] {SITE});
        published = round;
        Thread.sleep(round % 20);
    }

    static void call(int round) throws Throwable {
        for (int i = 0; i < CALLS; i++) {
            int least = published;
            require((int) TARGET.invokeExact() >= least, "stale target");
            require(Edition.letter() >= 'a' && Edition.letter() <= 'z', "mixed editions");
        }
    }

    static void redefine(int round) throws Throwable {
        char letter = (char) ('a' + round % 26);
        String text = new String(BytesLoader.bytesOf("Races$Edition"), ISO_8859_1).replace("edition a", "edition " + letter);
        instrumentation.redefineClasses(new ClassDefinition(Edition.class, text.getBytes(ISO_8859_1)));
        // Once agents have been told of the VM's death, the JDK passes over a redefinition in silence.
        for (int i = 0; i < CALLS; i++) require(Edition.letter() == letter || isExiting, "stale edition");
        Thread.sleep(round % 30);
    }

    static void allocate(int round) {
        Link chain = CHAINS.get(round & 63);
        int depth = chain == null ? 0 : chain.depth;
        for (Link link = chain; link != null; link = link.next) {
            require(link.depth == depth && link.ballast[7] == depth--, "chain");
        }
        if (chain != null && chain.depth >= 400) chain = null;
        for (int i = 0; i < 100; i++) {
            chain = new Link(chain, chain == null ? 1 : chain.depth + 1, new int[8 + i]);
            chain.ballast[7] = chain.depth;
        }
        CHAINS.set(round & 63, chain);
    }

    static void collect(int round) throws Throwable {
        if (round % 4 == 0) System.gc();
        else Thread.getAllStackTraces();
        Thread.sleep(30);
    }

    /** Leaves its carrier with frames of code that may be invalidated before it is back. */
    static int descend(int depth) throws Throwable {
        Adder adder = ADDERS.get(depth & 3);
        int least = published;
        if (depth == 0) Thread.yield();
        int below = depth == 0 ? 0 : descend(depth - 1);
        require((int) TARGET.invokeExact() >= least, "stale target after a yield");
        return adder == null ? below + 1 : adder.operator.applyAsInt(below + 1) - adder.amount;
    }

    static void fork(ExecutorService executor) throws Throwable {
        int[] total = {0};
        Callable<Object> task = () -> {
            try {
                int frames = descend(20);
                synchronized (total) {
                    total[0] += frames + descend(2);
                }
            } catch (Throwable thrown) {
                throw new ExecutionException(thrown);
            }
            return null;
        };
        for (Future<Object> future : executor.invokeAll(Collections.nCopies(16, task))) future.get();
        require(total[0] == 16 * 24, "total");
    }

    static ExecutorService newExecutor() throws Exception {
        if (Runtime.version().feature() < 21) return Executors.newCachedThreadPool();
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static void loadAgent() throws Exception {
        String text = "Manifest-Version: 1.0\nLauncher-Agent-Class: Races\nCan-Redefine-Classes: true\n";
        new JarOutputStream(new FileOutputStream("agent.jar"), new Manifest(new ByteArrayInputStream(text.getBytes())))
            .close();
        Method load = Class.forName("sun.instrument.InstrumentationImpl").getMethod("loadAgent", String.class);
        load.setAccessible(true);
        load.invoke(null, "agent.jar");
    }

    interface Round { void run(int round) throws Throwable; }

    /** Nothing stops the thread, so the exit finds it at work. */
    static void repeat(Round work) {
        CountDownLatch first = new CountDownLatch(2);
        FIRST_ROUNDS.add(first);
        Await.start(() -> {
            try {
                for (int round = 0; ; round++, first.countDown()) work.run(round);
            } catch (Throwable thrown) {
                thrown.printStackTrace(System.out);
                Runtime.getRuntime().halt(1);
            }
        });
    }

    public static void main(String[] arguments) throws Throwable {
        loadAgent();
        ExecutorService executor = newExecutor();
        Round[] rounds = {Races::load, Races::load, Races::loadHidden, Races::add, Races::retarget, Races::call,
            Races::redefine, Races::allocate, Races::collect, round -> fork(executor)};
        for (Round round : rounds) repeat(round);
        Thread.sleep(Long.getLong("millis", 300));
        for (CountDownLatch first : FIRST_ROUNDS) first.await();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("the hook runs once")));
        isExiting = true;
        Await.inParallel(3, i -> { System.exit(7); return 0; });
    }
}
