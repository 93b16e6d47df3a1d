#include <jni.h>
#include <sys/resource.h>

JNIEXPORT jlong JNICALL Java_Resources_limit(JNIEnv *env, jclass class, jint resource, jlong most) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    jlong old = limit.rlim_cur;
    limit.rlim_cur = most;
    if (setrlimit(resource, &limit) != 0) (*env)->FatalError(env, "setrlimit");
    return old;
}
