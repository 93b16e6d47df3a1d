// A program that embeds a VM. Its arguments are the class path, and "strict" or the last method to call.
#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static JavaVM *vm;
static jclass guest;

static jint twice(JNIEnv *env, jclass class, jint number) { return 2 * number; }
static void on_exit_hook(jint status) { printf("exit hook %d\n", status); }
static void at_exit(void) { puts("the host's exit handler"); }

static void call(JNIEnv *env, const char *name) {
    (*env)->CallStaticVoidMethod(env, guest, (*env)->GetStaticMethodID(env, guest, name, "()V"));
    (*env)->ExceptionDescribe(env);
}

static void *visit(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    call(env, "greet");
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

static int created(void) {
    JavaVM *found;
    jsize count;
    JNI_GetCreatedJavaVMs(&found, 1, &count);
    return count;
}

int main(int count, char **arguments) {
    JNIEnv *env, *other_env;
    JavaVM *other_vm;
    pthread_t thread;
    char class_path[4096];
    setvbuf(stdout, NULL, _IONBF, 0);
    atexit(at_exit);
    snprintf(class_path, sizeof class_path, "-Djava.class.path=%s", arguments[1]);
    JavaVMOption options[] = {{class_path}, {"-Xmx64m"}, {"-Dword=given"}, {"exit", on_exit_hook}, {"-Xunheard-of"}};
    JavaVMInitArgs init = {JNI_VERSION_1_8, 5, options, JNI_FALSE};
    printf("defaults %d, VMs %d\n", JNI_GetDefaultJavaVMInitArgs(&init), created());
    if (strcmp(arguments[2], "strict") == 0) return -JNI_CreateJavaVM(&vm, (void **)&env, &init);
    init.ignoreUnrecognized = JNI_TRUE;
    printf("created %d\n", JNI_CreateJavaVM(&vm, (void **)&env, &init));
    printf("again %d, VMs %d\n", JNI_CreateJavaVM(&other_vm, (void **)&other_env, &init), created());

    guest = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "Guest"));
    (*env)->RegisterNatives(env, guest, &(JNINativeMethod){"twice", "(I)I", twice}, 1);
    call(env, "greet");
    pthread_create(&thread, NULL, visit, NULL);
    pthread_join(thread, NULL);
    call(env, arguments[2]);
    printf("destroyed %d\n", (*vm)->DestroyJavaVM(vm));
    printf("VMs %d, attach %d\n", created(), (*vm)->AttachCurrentThread(vm, (void **)&env, NULL));
    return 0;
}
