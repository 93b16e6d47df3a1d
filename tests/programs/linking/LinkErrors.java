// A reference that cannot be linked fails at each use and not before, though the method around it is hot.
// options: -Xbatch
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;

public class LinkErrors implements Op {
    static final String OBJECT = ClassWriter.OBJECT;

    static ClassWriter[] library() {
        ClassWriter target = ClassWriter.concrete(52, "lib/Target", OBJECT, "lib/Face")
            .field(PUBLIC, "instance", "I").field(PRIVATE | STATIC, "secret", "I")
                .field(PUBLIC | STATIC | FINAL, "fixed", "I");
        target.method(PUBLIC, "virtual", "()V").op(RETURN);
        target.method(STATIC, "local", "()V").op(RETURN);
        target.method(PUBLIC | STATIC | NATIVE, "unbound", "()V");
        return new ClassWriter[] {target,
            face("lib/Face").method(PUBLIC | ABSTRACT, "missing", "()V").end(),
            face("lib/One").method(PUBLIC, "clash", "()V").op(RETURN).end(),
            face("lib/Two").method(PUBLIC, "clash", "()V").op(RETURN).end(),
            ClassWriter.concrete(52, "lib/Both", OBJECT, "lib/One", "lib/Two"),
            new ClassWriter(52, SUPER, "lib/Internal", OBJECT)};
    }

    static ClassWriter face(String name) { return new ClassWriter(52, PUBLIC | INTERFACE | ABSTRACT, name, OBJECT); }

    /** The faulty code runs only for negative arguments. */
    static void use(String label, Consumer<ClassWriter.Code> faulty) throws Throwable {
        ClassWriter.Code code = ClassWriter.operator(ClassWriter.JAVA_5, "User").apply()
            .op(ILOAD_1).jump(IFLT, "faulty").op(ILOAD_1, IRETURN).label("faulty");
        faulty.accept(code);
        IntUnaryOperator user = new BytesLoader(library()).add("User", code.op(ICONST_0, IRETURN).end().toBytes())
            .create("User");
        Check.hot(label, user::applyAsInt);
        for (int attempt = 0; attempt < 2; attempt++) {
            try {
                user.applyAsInt(-1);
            } catch (LinkageError e) {
                Check.show("  thrown", e.getClass());
            }
        }
    }

    static void define(String label, ClassWriter... classes) {
        Check.fails(label, () -> new BytesLoader(classes).initialize("A"));
    }

    /** A class whose package-private or public method returns the given number. */
    static ClassWriter numbered(String name, String superclass, int flags, int number) {
        return ClassWriter.concrete(52, name, superclass).method(flags, "number", "()I").op(BIPUSH, number, IRETURN)
            .end();
    }

    public static void main(String[] arguments) throws Throwable {
        use("class", code -> code.type(NEW, "lib/Absent"));
        use("array class", code -> code.op(ICONST_1).type(ANEWARRAY, "lib/Absent"));
        use("field", code -> code.member(GETSTATIC, "lib/Target", "absent", "I"));
        use("method", code -> code.member(INVOKESTATIC, "lib/Target", "absent", "()V"));
        use("field not static", code -> code.member(GETSTATIC, "lib/Target", "instance", "I"));
        use("method not static", code -> code.member(INVOKESTATIC, "lib/Target", "virtual", "()V"));
        use("private field", code -> code.member(GETSTATIC, "lib/Target", "secret", "I"));
        use("final field", code -> code.op(ICONST_1).member(PUTSTATIC, "lib/Target", "fixed", "I"));
        use("package method", code -> code.member(INVOKESTATIC, "lib/Target", "local", "()V"));
        use("package class", code -> code.type(LDC_W, "lib/Internal"));
        use("unexported class", code -> code.type(LDC_W, "jdk/internal/misc/VM"));
        use("new interface", code -> code.type(NEW, "lib/Face"));
        use("native", code -> code.member(INVOKESTATIC, "lib/Target", "unbound", "()V"));
        use("abstract", code -> code.construct("lib/Target").member(INVOKEINTERFACE, "lib/Face", "missing", "()V"));
        use("not implemented", code -> code.op(ALOAD_0).member(INVOKEINTERFACE, "lib/Face", "missing", "()V"));
        use("class as interface", code -> code.construct("lib/Target")
            .member(INVOKEINTERFACE, "lib/Target", "virtual", "()V"));
        use("conflicting defaults", code -> code.construct("lib/Both")
            .member(INVOKEVIRTUAL, "lib/Both", "clash", "()V"));

        define("absent superclass", ClassWriter.concrete(52, "A", "Absent"));
        define("final superclass", ClassWriter.concrete(52, "A", "java/lang/String"));
        define("interface as superclass", ClassWriter.concrete(52, "A", "java/lang/Runnable"));
        define("class as superinterface", ClassWriter.concrete(52, "A", OBJECT, "java/lang/Thread"));
        define("circular", ClassWriter.concrete(52, "A", "B"), ClassWriter.concrete(52, "B", "A"));
        define("final method", numbered("A", "B", PUBLIC, 1), numbered("B", OBJECT, PUBLIC | FINAL, 2));

        // Only a method of the same package overrides a package-private one, directly or through a public one.
        ClassWriter root = ClassWriter.operator(52, "p/Root");
        root.method(0, "number", "()I").op(ICONST_1, IRETURN);
        root.apply().op(ALOAD_0).member(INVOKEVIRTUAL, "p/Root", "number", "()I").op(IRETURN);
        BytesLoader loader = new BytesLoader(root, numbered("q/Stranger", "p/Root", PUBLIC, 2),
            numbered("p/Returned", "q/Stranger", PUBLIC, 3), numbered("q/Through", "p/Returned", PUBLIC, 4));
        IntUnaryOperator[] family = {loader.create("p.Root"), loader.create("q.Stranger"), loader.create("p.Returned"),
            loader.create("q.Through")};
        for (IntUnaryOperator member : family) Check.show(member.getClass().getName(), member.applyAsInt(0));
        Check.hot("package-private", i -> family[i & 3].applyAsInt(0));
    }
}
