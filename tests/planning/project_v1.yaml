roomwave_project: 1
name: Sample
scene: example:office
materials: {door: 'metal:0.01'}
settings: {cell_m: 1.0, channels: {5: [36, 40]}}
zones:
- name: Lab
  polygon_m: [[0, 0], [8, 0], [8, 6]]
  requirements:
  - {layer: rate, band: 2.4GHz, at_least: 50, share: 90%}
access_points:
- name: 7
  position_m: [11, 13.5, 2.7]
  radios:
  - {band: 2.4, channel: 6, power_dbm: 14}
  - {band: 5, channel: 44, width_mhz: 80, antenna: dipole}
  addresses: ['aa:bb:cc:00:00:01']
calibrations:
  '2.4':
    roomwave_calibration: 1
    frequency_hz: 2440000000.0
    readings: 3
    fading_db: 4.0
    scatter_db: 0.0
    tuning: {scattering: 0.7, unpolarised: true, factors: {plasterboard: [2, 4]}}
    trend: [-6.0, 0.0, 0.0, 0.0, 0.5]
    trend_covariance: [[1, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]]
    trend_limits: [[1, -10, 0, 0, -3], [1, 3, 10, 1, 3]]
    spread: [0.5, 0.0, 0.0, 0.0, 1.0]
    transmitters:
    - {name: '7', position_m: [11, 13.5, 2.7], offset_db: 1.0, spots: [[10, 10, 1.2, 3, 4.0]]}
