// java.lang.foreign with Foreign.c and libc: downcalls, upcalls, structs, variadics, errno, critical calls, shared arenas.
// options: --enable-native-access=ALL-UNNAMED
// release: 25
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

public class Foreign {
    static final Linker LINKER = Linker.nativeLinker();
    static final SymbolLookup SYMBOLS = SymbolLookup
            .libraryLookup(System.getProperty("java.class.path") + "/libForeign.so", Arena.global())
            .or(LINKER.defaultLookup());
    static final StructLayout PAIR = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_LONG);
    static final StructLayout TRIPLE = MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG, JAVA_LONG);
    static final FunctionDescriptor SPILLS = FunctionDescriptor.of(JAVA_FLOAT, JAVA_BYTE, JAVA_FLOAT, JAVA_SHORT,
            JAVA_LONG, JAVA_INT, JAVA_DOUBLE, JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_CHAR);
    static final MethodHandle SPILL = link("spill", SPILLS);
    static volatile int passes;

    static MethodHandle link(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(SYMBOLS.findOrThrow(name), descriptor, options);
    }

    static MemorySegment upcall(String name, FunctionDescriptor descriptor, Arena arena) throws Throwable {
        return LINKER.upcallStub(
                MethodHandles.lookup().findStatic(Foreign.class, name, descriptor.toMethodType()), descriptor, arena);
    }

    static float weigh(byte a, float b, short c, long d, int e, double f, int g, int h, long i, char j) {
        if (a == -1) System.gc();
        return (float) (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j);
    }

    static MemorySegment negate(MemorySegment pair) {
        pair.set(JAVA_DOUBLE, 0, -pair.get(JAVA_DOUBLE, 0));
        pair.set(JAVA_LONG, 8, -pair.get(JAVA_LONG, 8));
        return pair;
    }

    static MemorySegment visit(MemorySegment argument) {
        Check.show("native thread", Thread.currentThread().isDaemon(), argument.address());
        return argument;
    }

    public static void main(String[] arguments) throws Throwable {
        Check.hot("downcall", 3000,
                i -> (long) (float) SPILL.invokeExact((byte) i, i / 2f, (short) -i, 4L, 5, 6.5, 7, i, -9L, (char) 10));
        try (Arena arena = Arena.ofConfined()) {
            MethodHandle callSpill = link("call_spill", FunctionDescriptor.of(JAVA_FLOAT, ADDRESS, JAVA_INT));
            MemorySegment weigh = upcall("weigh", SPILLS, arena);
            Check.hot("upcall", 500, i -> (long) (float) callSpill.invokeExact(weigh, i));

            MemorySegment pair = arena.allocate(PAIR), negate = upcall("negate", FunctionDescriptor.of(PAIR, PAIR), arena);
            pair.set(JAVA_DOUBLE, 0, 2.5);
            pair.set(JAVA_LONG, 8, 7);
            pair = (MemorySegment) link("apply", FunctionDescriptor.of(PAIR, ADDRESS, PAIR)).invoke(arena, negate, pair);
            Check.show("in registers", pair.get(JAVA_DOUBLE, 0), pair.get(JAVA_LONG, 8));
            MethodHandle rotate = link("rotate", FunctionDescriptor.of(TRIPLE, TRIPLE));
            MemorySegment triple = (MemorySegment) rotate.invoke(arena, arena.allocateFrom(JAVA_LONG, 1, 2, 3));
            Check.show("in memory", triple.toArray(JAVA_LONG));

            MemorySegment text = arena.allocate(32), state = arena.allocate(Linker.Option.captureStateLayout());
            link("sprintf", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_DOUBLE, JAVA_INT),
                    Linker.Option.firstVariadicArg(2)).invoke(text, arena.allocateFrom("%.2f %d"), 1.25, -4);
            Check.show("variadic", text.getString(0));
            var close = link("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno"));
            Check.show("errno", close.invoke(state, -1), state.get(JAVA_INT, 0));

            byte[] bytes = new byte[4];
            link("memset", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_LONG), Linker.Option.critical(true))
                    .invoke(MemorySegment.ofArray(bytes).asSlice(1), 9, 2L);
            Check.show("critical", bytes);
            Linker.Option critical = Linker.Option.critical(false);
            MethodHandle abs = link("abs", FunctionDescriptor.of(JAVA_INT, JAVA_INT), critical);
            MethodHandle ldexp = link("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT), critical);
            Check.hot("critical without a frame", 3000, i -> (int) abs.invokeExact(1500 - i));
            Check.hot("critical with a frame", 3000, i -> (long) (double) ldexp.invokeExact(i + 0.5, i % 9));

            int threads = Thread.activeCount();
            link("on_thread", FunctionDescriptor.ofVoid(ADDRESS))
                    .invoke(upcall("visit", FunctionDescriptor.of(ADDRESS, ADDRESS), arena));
            Check.show("threads left behind", Thread.activeCount() - threads);
        }
        closesWhileInUse();
    }

    /** Compiled, the loop checks its arena once. It never ends unless it sees the arena closed. */
    static long sum(MemorySegment segment, long turns) {
        long sum = 0;
        for (long turn = 0; turn != turns; turn++) sum += segment.get(JAVA_BYTE, sum * 4099 + turn & 0xff_ffff);
        return sum;
    }

    static void closesWhileInUse() throws InterruptedException {
        Arena arena = Arena.ofShared();
        // Large enough that freeing it unmaps it.
        MemorySegment segment = arena.allocate(40 << 20);
        Thread reader = Await.start(() -> Check.fails("closed", () -> {
            for (; passes < 30; passes++) sum(segment, 1000);
            sum(segment, -1);
        }));
        Await.until(() -> passes == 30);
        Thread.sleep(200);
        arena.close();
        reader.join();
    }
}
