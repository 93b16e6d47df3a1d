// Protection domains and package access under a security manager.
// last release: 23
// options: -Djava.security.manager=allow
import java.security.AccessController;
import java.security.CodeSource;
import java.security.Permission;
import java.security.Permissions;
import java.security.Policy;
import java.security.PrivilegedAction;
import java.security.ProtectionDomain;
import java.security.cert.Certificate;
import java.util.PropertyPermission;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;

@SuppressWarnings("removal")
public class Sandbox implements Op {
    /** Its classes may read one property. It leaves package access to the VM, as a plain ClassLoader does. */
    static class Guests extends ClassLoader {
        final ProtectionDomain domain;

        Guests() {
            Permissions permissions = new Permissions();
            permissions.add(new PropertyPermission("file.separator", "read"));
            domain = new ProtectionDomain(new CodeSource(null, (Certificate[]) null), permissions);
        }

        Class<?> define(ClassWriter writer) {
            byte[] bytes = writer.toBytes();
            return defineClass(writer.name, bytes, 0, bytes.length, domain);
        }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            return AccessController.doPrivileged((PrivilegedAction<Class<?>>) () -> {
                try {
                    return super.loadClass(name, resolve);
                } catch (ClassNotFoundException e) {
                    throw new AssertionError(e);
                }
            });
        }
    }

    public static Object allowed() { return System.getProperty("file.separator"); }
    public static Object forbidden() { return System.getProperty("path.separator"); }
    public static Object vouched() { return AccessController.doPrivileged((PrivilegedAction<?>) Sandbox::forbidden); }
    public static Object byName() throws Exception { return Class.forName("sun.misc.Signal"); }

    public static Object inNewThread() throws Exception {
        FutureTask<?> task = new FutureTask<>(Sandbox::forbidden);
        new Thread(task).start();
        return task.get();
    }

    static void guest(String label, Consumer<ClassWriter.Code> body) throws Exception {
        ClassWriter.Code code = ClassWriter.concrete(ClassWriter.JAVA_8, "Guest", ClassWriter.OBJECT,
            "java/util/concurrent/Callable").method(PUBLIC, "call", "()Ljava/lang/Object;");
        body.accept(code);
        Callable<?> guest = (Callable<?>) new Guests().define(code.op(ARETURN).end()).getConstructor().newInstance();
        Check.explain(label, guest::call);
    }

    public static void main(String[] arguments) throws Exception {
        Policy.setPolicy(new Policy() {
            @Override public boolean implies(ProtectionDomain domain, Permission permission) { return true; }
        });
        System.setSecurityManager(new SecurityManager());
        for (String method : "allowed forbidden vouched inNewThread byName".split(" ")) {
            guest(method, code -> code.member(INVOKESTATIC, "Sandbox", method, "()Ljava/lang/Object;"));
        }
        guest("restricted class", code -> code.type(LDC_W, "sun/misc/Unsafe"));
        guest("restricted array", code -> code.op(ICONST_0).type(ANEWARRAY, "[Lsun/misc/Unsafe;").op(POP, ACONST_NULL));
        guest("restricted by name", code -> code.member(INVOKESTATIC, "Sandbox", "restrictedName",
            "()Ljava/lang/String;").member(INVOKESTATIC, "java/lang/Class", "forName",
            "(Ljava/lang/String;)Ljava/lang/Class;"));
        guest("exit", code -> code.op(ICONST_1).member(INVOKESTATIC, "java/lang/System", "exit", "(I)V").op(ACONST_NULL));
        Check.explain("restricted interface", () -> new Guests()
            .define(ClassWriter.concrete(ClassWriter.JAVA_8, "Guest", ClassWriter.OBJECT, "sun/misc/SignalHandler")));
        Check.explain("restricted field type", () -> new Guests().define(ClassWriter
            .concrete(ClassWriter.JAVA_8, "Guest", ClassWriter.OBJECT).field(0, "f", "Lsun/misc/Signal;")).getDeclaredFields());
    }

    public static String restrictedName() { return "sun.misc.Signal"; }
}
