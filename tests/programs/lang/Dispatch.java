// Virtual, interface, default, private and super calls at sites with one, two and many receivers; type tests.
// options: -Xbatch
import java.io.Serializable;

public class Dispatch {
    interface Top { default int id() { return secret(); } private int secret() { return 1; } int size(); }
    interface Left extends Top { default int id() { return 2 + Top.super.id(); } }
    interface Right extends Top { static int id(int n) { return n; } }
    abstract static class Partial implements Right, Left {}
    static class A extends Partial { public int size() { return 10; } private int own() { return 1; } }
    static class B extends A { public int id() { return 100 + super.id(); } int own() { return 2; } }
    static class C extends B { public int size() { return 20 + super.size(); } }
    static class D extends C {}
    static class E extends D { public int id() { return 1000 + super.id(); } }
    static class F extends E {}
    static class G extends F implements Serializable {}
    static class H extends G {}
    static class I extends H { public int size() { return -1; } }
    static class J extends I {}
    static class Unrelated { public int size() { return 7; } }
    static class Inherits extends Unrelated implements Right { @Override public int hashCode() { return 5; } }

    static class Box<T> { T get() { return null; } }
    static class Words extends Box<String> { @Override String get() { return "bridge"; } }

    static long classify(Object o) {
        return (o instanceof Top ? 1 : 0) | (o instanceof Left ? 2 : 0) | (o instanceof B ? 4 : 0)
            | (o instanceof G ? 8 : 0) | (o instanceof I ? 16 : 0) | (o instanceof Serializable ? 32 : 0)
            | (o instanceof Object[] ? 64 : 0) | (o instanceof Top[] ? 128 : 0) | (o instanceof H[] ? 256 : 0)
            | (o instanceof Cloneable[] ? 512 : 0) | (o instanceof int[] ? 1024 : 0) | (o instanceof A[][] ? 2048 : 0);
    }

    public static void main(String[] arguments) throws Throwable {
        A[] classes = {new A(), new B(), new C(), new E(), new H(), new J()};
        Top[] tops = {classes[0], classes[1], classes[3], classes[5], new Inherits(), () -> 3};
        Check.hot("one", i -> classes[2].id() + tops[1].size());
        Check.hot("two", i -> classes[i & 1].id() + tops[3 + (i & 1)].size());
        Check.hot("many classes", i -> classes[i % 6].id() * 31 + classes[i % 5].size());
        Check.hot("many interfaces", i -> tops[i % 6].id() * 31 + tops[i % 5].size() + Right.id(i));
        Check.hot("abstract class", i -> ((Partial) classes[i % 6]).size() + ((Partial) classes[i % 4]).id());
        Check.hot("private", i -> classes[i % 6].own() + tops[4].hashCode());
        Box<?> box = new Words();
        Check.show("bridge", box.get());

        Object[] objects = {null, "s", classes[0], classes[4], classes[5], tops[4], tops, classes, new J[0], new int[0],
            new int[0][], new J[0][], new Left[0]};
        for (Object object : objects) System.out.println(classify(object));
        Check.hot("type tests", i -> classify(objects[i % objects.length]));
    }
}
