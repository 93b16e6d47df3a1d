import java.io.File;
import java.util.*;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Prints what a dump of {@link Hoard} says. */
public class Reading {
    public static void main(String[] arguments) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(arguments[0]));
        JavaClass hoard = heap.getJavaClassByName("Hoard");
        System.out.println(hoard.getValueOfStaticField("version") + " " + hoard.getClassLoader().getJavaClass().getName());
        List<Instance> items = ((ObjectArrayInstance) hoard.getValueOfStaticField("items")).getValues();
        Instance first = items.get(0);
        System.out.println(items.size() + " " + first.getJavaClass().getInstancesCount() + " "
            + first.getValueOfField("next").equals(items.get(299_999)));
        for (String name : "serial sold shelf grade stock weight price".split(" ")) {
            System.out.println(name + " " + first.getValueOfField(name));
        }
        System.out.println(((PrimitiveArrayInstance) first.getValueOfField("sizes")).getValues());
        System.out.println(first.getNearestGCRootPointer().getJavaClass().getName() + " " + (first.getRetainedSize() > 0));

        Instance local = heap.getJavaClassByName("Hoard$OnStack").getInstances().get(0);
        var root = (JavaFrameGCRoot) heap.getGCRoots(local).iterator().next();
        StackTraceElement[] trace = root.getThreadGCRoot().getStackTrace();
        System.out.println(root.getKind() + " " + trace[trace.length - 1]);
        System.out.println(heap.getSystemProperties().get("sun.java.command"));
    }
}
