// Starts CUDA, only then loads the libpython that it is given, as a plug-in's host would, and runs
// a script. It also launches from a thread that Python never saw, and after Python has gone.
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

int fake_launch(const char* name, uint64_t duration, uint64_t stream, uint64_t block);
int fake_synchronize(void);

static void* launch(void* name) {
  fake_launch(name, 1000, 0, 32);
  return NULL;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  launch("before");
  // Extension modules need the names to be global, but not before they are imported.
  void* python = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  if (python == NULL) return 3;
  sleep(1);
  dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
  launch("uninitialised");
  ((void (*)(void))dlsym(python, "Py_Initialize"))();
  launch("frameless");
  const int failed = ((int (*)(const char*))dlsym(python, "PyRun_SimpleString"))(arguments[2]);
  pthread_t thread;
  pthread_create(&thread, NULL, launch, "foreign");
  pthread_join(thread, NULL);
  ((void (*)(void))dlsym(python, "Py_Finalize"))();
  launch("after");
  return failed != 0 || fake_synchronize() != 0;
}
