# Rates, deadlines and timeouts. The code reads them from here and from nowhere else.
# To change some, put just those keys in a file of your own and name it in SHADOWHOUND_BUDGETS.

control:
  rate_hz: 100                # the control loop, 50 to 200
  navigation_log_hz: 10       # navigation steps in the log
  heartbeat_s: 0.05           # the mission process tells the control process that it is alive...
  heartbeat_timeout_s: 0.25   # ...and the robot stops after this long without hearing so
  odometry_timeout_s: 0.6     # older senses than these stop the robot
  scan_timeout_s: 1.2
  blocked_timeout_s: 8        # how long an order waits for its way to clear
  senses_grace_s: 1           # a new order waits this long, standing still, for fresh senses
  not_moving_timeout_s: 2     # a body that is told to move for this long and does not has failed
  stuck_timeout_s: 2          # a route with no headway for this long starts a recovery
  behaviour_start_s: 3        # a posture or trick that the body has not begun by then was ignored
  behaviour_timeout_s: 60     # the longest that one may take
  stop_ack_timeout_s: 0.5     # a stop that the body has not confirmed by then is NOT STOPPED

body:
  senses_hz: 50               # the least rate of the body's Senses stream
  command_expiry_s: 0.25      # a command dies this long after the senses that it echoes were sent
  silence_timeout_s: 0.5      # a body that is quiet for this long is lost

bridge:
  command_hz: 30              # velocity goes out at this steady rate
  stop_repeat_s: 1            # a stop is repeated for this long
  silent_s: 2                 # a topic that is quiet for this long is named in status
  check_s: 0.25               # how often topics are checked
  camera_hz: 10               # the most frames that are encoded
  camera_hung_s: 10           # the process that encodes them is replaced if it takes this long over one
  driver_silent_s: 10         # the watchdog restarts a driver whose odometry or lidar is quiet for this long...
  driver_start_s: 60          # ...or has not begun by then...
  driver_pause_s: 5           # ...after this long, so that the robot has dropped the old connection

deliberation:
  deadline_s: 2               # when the local grammar has a plan to fall back on
  patient_deadline_s: 30      # when it has none; the robot stands still meanwhile
  retry_pause_s: 0.1          # before a busy model server is asked again, unless it names a longer time
  probe_interval_s: 1         # how often a cortex that is down is asked whether it is back

mission:
  timeout_s: 3600
  unattended_timeout_s: 300   # patrol, follow and explore end after this long with no operator
  reply_timeout_s: 120        # for the operator to answer a question or confirm a plan
  search_timeout_s: 240       # nav.find gives up

perception:
  rate_hz: 10                 # the most frames that are looked at
  keyframe_s: 1               # the least time between frames given to a slow detector
  embedding_s: 2              # likewise, to the embedding model
  frame_timeout_s: 2          # a camera that is quiet for this long is lost
  first_frame_s: 15           # how long a skill waits, standing still, for a camera that is starting
  look_timeout_s: 60          # how long a skill waits for a slow detector, which may still be loading
  verify_deadline_s: 8        # for a vision-language model's opinion of a candidate
  restart_s: 1                # before a perception process that died is started again

voice:
  listen_timeout_s: 10        # voice.listen gives up if nobody begins to speak
  pause_s: 0.8                # this much quiet ends an utterance
  utterance_s: 30             # the longest one, and all that Whisper takes at once

memory:
  recall_timeout_s: 0.15      # a plan is made without memories rather than wait longer
  cloud_recall_timeout_s: 0.6 # likewise, when a server makes the embeddings
  retry_interval_s: 30        # how often memory that failed to load is tried again
  catch_up_interval_s: 5      # how often the cortex reads finished missions from the log

log:
  ack_timeout_s: 1            # the brainstem spools records that wait this long for the logger
  spool_flush_s: 0.05         # the longest that a record waits in memory for the spool
  segment_age_s: 3600         # a segment is closed at this age

nightly:
  activation_check_s: 0.5     # how often the robot sees whether it is idle enough to change adapters
  dock_check_s: 300           # how often `serve nightly` looks for robots that were away
  stage_timeout_s: 600        # for a bundle to reach the robot
  gate_timeout_s: 3600        # for the Tower to run a gate's trials, after which the Spark does
  resume_within_s: 72000      # an interrupted night is resumed if it began this recently

console:
  refresh_hz: 10              # of the live map, and so of the commands while a key is held
  camera_hz: 5
  hold_s: 0.4                 # a teleop command dies this long after the scene that its driver saw
  teleop_hz: 50               # the most commands that are read; faster ones wait, and expire
  silence_s: 2                # the page says that it has lost the robot, and an order this late is refused
  idle_s: 30                  # a connection that asks for nothing for this long is closed

rpc:
  reconnect_s: 0.5            # the longest pause between attempts to reach a service
  call_timeout_s: 5           # short calls, such as status
  keepalive_s: 5              # a peer that misses a ping for this long is gone
  round_trip_s: 0.1           # `doctor` warns of a slower link
  shutdown_grace_s: 2
  start_timeout_s: 180        # for `up`; the first start compiles the navigator
