executable('life', 'life.c')
executable('queue', 'queue.c', dependencies: dependency('threads'))
