<!-- A parallel gripper on a gantry, over a table. Each task fills in its own bodies. -->
<mujoco>
  <compiler assetdir={folder}/>
  <option timestep="0.01" integrator="implicitfast"/>
  <visual><headlight ambient="0.4 0.4 0.4"/></visual>
  <default>
    <geom solimp="0.99 0.999 0.001" friction="0.6" contype="0" conaffinity="0"/>
    <!-- A motor against a damper: the control sets a speed, and bounds the force at a standstill. -->
    <motor ctrlrange="-1 1"/>
    <default class="gantry">
      <joint type="slide" damping="150" armature="3" solimplimit="0.99 0.999 0.001"/>
      <motor gear="30"/>
    </default>
    <default class="finger">
      <joint type="slide" range="0 0.05" damping="50" armature="1" solimplimit="0.99 0.999 0.001"/>
      <geom type="box" size="0.006 0.012 0.031" mass="0.05" friction="1.2" contype="1" conaffinity="1"
            rgba="0.16 0.18 0.22 1"/>
      <site type="box" size="0.008 0.014 0.033" group="3"/>
    </default>
    <default class="object"><geom mass="0.1" contype="3" conaffinity="3" rgba="0.9 0.2 0.15 1"/></default>
    <default class="bowl"><geom contype="1" conaffinity="1" rgba="0.2 0.45 0.9 1"/></default>
  </default>
  <asset>{assets}</asset>
  <worldbody>
    <light directional="true" dir="0.36 0.48 -0.8"/>
    <geom name="ground" type="plane" size="1 1 1" contype="2" conaffinity="2" group="3"/>
    <geom name="table" type="box" size="0.5 0.42 0.02" pos="0 0.1 -0.02" rgba="0.87 0.8 0.68 1"/>
    <!-- The body's origin is the tool point, between the finger tips. -->
    <body name="gripper" gravcomp="1">
      <joint name="x" class="gantry" axis="1 0 0" range="-0.2 0.2"/>
      <joint name="y" class="gantry" axis="0 1 0" range="-0.16 0.16"/>
      <joint name="z" class="gantry" axis="0 0 1" range="0.014 0.18"/>
      <geom type="box" size="0.064 0.015 0.008" pos="0 0 0.058" mass="0.5" contype="1" conaffinity="1"
            rgba="0.92 0.93 0.95 1"/>
      <geom type="cylinder" size="0.018 0.012" pos="0 0 0.078" mass="0" rgba="0.98 0.65 0.1 1"/>
      <geom type="cylinder" size="0.011 0.15" pos="0 0 0.24" mass="0" rgba="0.6 0.63 0.68 1"/>
      <body name="left" pos="-0.006 0 0.019" childclass="finger" gravcomp="1">
        <joint name="left" axis="-1 0 0"/>
        <geom/>
        <site name="left"/>
      </body>
      <body name="right" pos="0.006 0 0.019" childclass="finger" gravcomp="1">
        <joint name="right" axis="1 0 0"/>
        <geom/>
        <site name="right"/>
      </body>
    </body>
    {bodies}
  </worldbody>
  <contact><exclude body1="left" body2="right"/></contact>
  <equality><joint joint1="left" joint2="right" solimp="0.99 0.999 0.001"/></equality>
  <actuator>
    <motor joint="x" class="gantry"/>
    <motor joint="y" class="gantry"/>
    <motor joint="z" class="gantry"/>
    <motor joint="left" gear="12"/>
  </actuator>
  <sensor>
    <touch site="left"/>
    <touch site="right"/>
  </sensor>
</mujoco>
