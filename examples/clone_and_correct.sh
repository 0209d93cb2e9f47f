#!/bin/sh
# Demonstrations, a policy cloned from them, a residual on that, and a report that compares the two.
set -e
bc_steps=600 residual_steps=15000 dev=50 test=100
[ "$1" = --small ] && bc_steps=20 residual_steps=20 dev=1 test=2

task="--env manip/Pick-v1"
physzoo collect $task --agent scripted --episodes 6 --noise 0.3 --env-kwargs obs_mode=pixels --out pick/demos
physzoo train $task --agent bc --demos pick/demos --steps $bc_steps --eval-episodes $dev --out pick/bc
physzoo train $task --agent residual --base pick/bc --steps $residual_steps --eval-episodes $dev --out pick/residual
for agent in bc residual; do
  physzoo eval $task --agent $agent --checkpoint pick/$agent --episodes $test --failure-videos 2 --out pick/$agent-test
done
physzoo report pick/bc-test pick/residual-test pick/residual --out pick/report
