// release: 22
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;

/** Calls of libc through {@code java.lang.foreign}, and its calls back. */
public class ForeignGroup {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MethodHandle ABS = link("abs", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
    private static final MethodHandle CRITICAL_ABS =
            link("abs", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.critical(false));
    private static final MethodHandle STRLEN = link("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
    private static final MethodHandle QSORT =
            link("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));

    private static MethodHandle link(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), descriptor, options);
    }

    static int compare(MemorySegment a, MemorySegment b) {
        return Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0));
    }

    @Sizes(1000)
    public static Operation downcall(int count) {
        int[] amounts = Inputs.ints(count, 1000);
        return () -> {
            long total = 0;
            for (int amount : amounts) total += (int) ABS.invokeExact(amount - 500);
            return total;
        };
    }

    @Sizes(1000)
    public static Operation criticalDowncall(int count) {
        int[] amounts = Inputs.ints(count, 1000);
        return () -> {
            long total = 0;
            for (int amount : amounts) total += (int) CRITICAL_ABS.invokeExact(amount - 500);
            return total;
        };
    }

    @Sizes(1000)
    public static Operation pointerDowncall(int count) {
        MemorySegment[] words = Inputs.words(count).stream().map(Arena.ofAuto()::allocateFrom).toArray(MemorySegment[]::new);
        return () -> {
            long length = 0;
            for (MemorySegment word : words) length += (long) STRLEN.invokeExact(word);
            return length;
        };
    }

    @Sizes(200)
    public static Operation upcall(int count) throws ReflectiveOperationException {
        AddressLayout element = ADDRESS.withTargetLayout(JAVA_INT);
        var descriptor = FunctionDescriptor.of(JAVA_INT, element, element);
        MethodHandle compare = MethodHandles.lookup().findStatic(ForeignGroup.class, "compare", descriptor.toMethodType());
        MemorySegment comparator = LINKER.upcallStub(compare, descriptor, Arena.global());
        MemorySegment unsorted = MemorySegment.ofArray(Inputs.ints(count, 1000));
        MemorySegment numbers = Arena.global().allocate(JAVA_INT, count);
        return () -> {
            QSORT.invokeExact(numbers.copyFrom(unsorted), (long) count, JAVA_INT.byteSize(), comparator);
            return numbers.getAtIndex(JAVA_INT, count / 2);
        };
    }
}
